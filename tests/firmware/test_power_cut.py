"""A save that is cut off leaves the old file or the new one, whole, on the real littlefs and FAT drivers."""

import re

import pytest

from board_kit import cf
from onboard_tools import (
    equipped,
    outcome,
    read,
    snapshot,
    specimen,
    trained,
)
from simulated_flash import FLASH


@pytest.fixture
def with_flash(compiled):
    compiled.put("ram_flash.py", FLASH.encode())
    return equipped(compiled)


@pytest.mark.parametrize(
    ("old", "new"), [("mlp", "cnn"), ("sefr", "lda"), ("bytes", "signals"), (None, "mlp")]
)
def test_power_fails_at_every_write_of_a_save(with_flash, old, new):
    def scenario(old, new):
        import os

        from ram_flash import Flash, formatted

        thing, path = specimen(new), "/flash/model.cfit"
        names = {snapshot(thing): "new"}
        with formatted(24) as before:
            if old:
                specimen(old).save(path)
                names[read(path)] = "old"
        survivors, saving = [], ""
        while saving != "ok":
            with Flash(before.image) as flash:
                flash.changes_left = len(survivors) + 1
                saving = outcome(thing.save, path)
            with Flash(flash.image):
                exists = "model.cfit" in os.listdir("/flash")
                survivors.append(names.get(read(path), "damaged") if exists else "none")
                thing.save(path)
                assert names[read(path)] == "new" and os.listdir("/flash") == ["model.cfit"]
        return survivors

    survivors = with_flash(scenario, old, new)
    turn = survivors.index("new")
    assert turn > 5
    assert survivors == ["old" if old else "none"] * turn + ["new"] * (len(survivors) - turn)


# So many other files that the rename's two entries are in one sector of the folder, or in two.
@pytest.mark.parametrize("others", [0, 13, 14])
def test_power_fails_at_every_write_of_two_saves_on_fat(with_flash, others):
    def scenario(others):
        import os

        import vfs
        from ram_flash import BLOCK, Card

        path, models = "/flash/model.cfit", [cf.MLP([4, 30, 3], standardize=False, seed=n) for n in range(3)]
        names = {snapshot(model): str(place) for place, model in enumerate(models)}

        def cuts(image, model):
            """The card after a cut at each write, the last being none."""
            count = left = 0
            while left <= 0:
                count += 1
                with Card(image) as card:
                    card.changes_left = count
                    outcome(model.save, path)
                left = card.changes_left
                yield card.image

        def survivor(image):
            with Card(image):
                return names[snapshot(cf.load(path))]

        blank = Card(bytes(BLOCK * 128))
        vfs.VfsFat.mkfs(blank)
        with blank:
            models[0].save(path)
            for place in range(others):
                open(f"/flash/F{place}", "w").close()
        found = []
        for image in cuts(blank.image, models[1]):
            again = ""
            for last in cuts(image, models[2]):
                again += survivor(last)
            with Card(last):
                assert [name for name in os.listdir("/flash") if "model" in name] == ["model.cfit"]
            found.append((survivor(image), again))
        return found

    found = with_flash(scenario, others)
    assert re.fullmatch("0{4,}1+", "".join(first for first, _ in found))
    for first, again in found:
        assert re.fullmatch(f"{first}+2+", again)


def test_a_full_disk_keeps_the_old_file_and_no_litter(with_flash):
    def scenario():
        import os

        from ram_flash import formatted

        old, new, results = trained("sefr"), cf.MLP([20, 30, 3]), []
        names = {snapshot(old): "old", snapshot(new): "new"}
        for blocks in range(10, 26):
            with formatted(blocks):
                old.save("/flash/model.cfit")
                saving = outcome(new.save, "/flash/model.cfit").split(":")[0]
                results.append((saving, names.get(read("/flash/model.cfit")), tuple(os.listdir("/flash"))))
        return results

    assert set(with_flash(scenario)) == {("OSError", "old", ("model.cfit",)), ("ok", "new", ("model.cfit",))}
