"""A camera's frames, and the objects in a grid."""

import random
from array import array

import chipfit as cf
from chipfit.runtime.camera import FORMATS, Frame
from kernel_kit import values


def frames(twin):
    for format, pixel_bytes in zip(FORMATS, (2, 2, 3, 2, 1), strict=True):
        for picture in (4, 5, 3, True, True), (3, 3, 1, False, False), (11, 16, 3, False, False):
            Frame(picture, 14, 9, format)(array("B", random.randbytes(14 * 9 * pixel_bytes)))


def objects(twin):
    network = cf.Sequential([cf.Softmax()], (5, 6, 3))
    model = cf.CellGrid((5, 6, 3), cf.Backbone(network, True))
    assert model.detect(values(90))
    model.classify(values(90))
