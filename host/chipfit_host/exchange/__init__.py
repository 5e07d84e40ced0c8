"""Models to and from ONNX. `exporting` and `importing` need the optional onnx package."""
