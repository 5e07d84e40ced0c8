"""Makes the README's picture of the studio: python tests/studio/screenshot.py OUT.png [WIDTH]"""

import io
import subprocess
import sys
from pathlib import Path

from PIL import Image

sys.path.append(str(Path(__file__).parents[1] / "support"))

from studio_kit import Person, address_of, chromium


def main(out, width="1280"):
    command = [Path(sys.executable).with_name("chipfit"), "studio", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as studio, chromium() as browser:
        try:
            person = Person(browser, address_of(studio), int(width), device_scale_factor=1.5)
            person.press("Learn 48 recordings at once")
            person.sees("16 takes", person.group("shake"))
            # A slip, for the model to find.
            person.types("forget 1")
            person.sees("Forgot sample 1")
            person.types("relabel 40 circle")
            person.sees("Moved sample 40")
            person.press("Train")
            person.sees("Saved model.cfit")
            person.sees_pictures()
            person.page.wait_for_timeout(5000)
            picture = Image.open(io.BytesIO(person.page.screenshot(full_page=True)))
            picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(out, optimize=True)
        finally:
            studio.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
