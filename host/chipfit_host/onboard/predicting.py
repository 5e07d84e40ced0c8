"""The board's end of `chipfit predict`."""

# pyright: reportAttributeAccessIssue=false
import chipfit as cf


def predict(model_path: str, data_path: str) -> tuple:
    """Prints a line for each sample. Returns the back end's name, and the classes that the lines index."""
    model, data = cf.load(model_path), cf.load(data_path)
    data.check_fits(model)
    has_several = not model.classes and model.n_outputs > 1
    for x, _ in data.samples():
        answer = model._prediction(x, True)
        print("=", *(answer if has_several else (answer,)))
    return cf.backend(), model.classes
