"""The activations that level off at 6, and making and entering int8 networks."""

import math
import random
from array import array

import chipfit as cf
from chipfit.int8.kernels import quantize
from chipfit.kernels.pixels import gather, take_block
from kernel_kit import exercise, headed, labelled, values


def clipped_activations(_):
    for size in range(1, 10):
        model = headed([cf.Dense(1, size), cf.HardSwish(), cf.Dense(size, size), cf.ReLU6()], (1,))
        for weights in model.parameters()[:3:2]:
            weights.data = type(weights.data.obj)("f", [20 * x for x in weights.data])
        exercise(model, 3)


def quantized_networks(_):
    for size in range(1, 10):
        for layers, shape in ([], (size,)), ([cf.Conv1D(2, 2, size)], (2, size)):
            model, data = headed(layers, shape), labelled(3, shape, 2)
            cf.quantize(model, data).predict_batch(data)


def float_samples(twin):
    for size in range(1, 10):
        for channels, places in (2, size), (size, 1):
            x, y = values(channels * places), array("b", bytes(channels * places))
            scaling = values(channels), array("f", [256] * channels)
            twin([(quantize, x, len(x), ord("f"), y, *scaling, channels, places, places, 1, 3.0, 1.0, 0.0)])


def camera_frames(twin):
    for size in range(1, 10):
        frame, y = array("B", random.randbytes(2 * size)), array("b", bytes(2 * size))
        scaling = array("f", (100, 3)), array("f", (2, 0.25))
        for x, count in (frame, 2 * size), (array("h", frame), 2 * size), (frame, 0):
            twin([(quantize, x, count, ord(x.typecode), y, *scaling, 2, size, 1, 2, -9.0, 0.5, -4.0)])
    twin([(quantize, array("f", (1, math.nan)), 2, ord("f"), y, *scaling, 2, 1, 1, 2, 0.0, 1.0, 0.0)])


def scaled_pixels(twin):
    for size in range(1, 10):
        pixels, y = list(random.randbytes(2 * size)), values(2 * size)
        for typecode in "fihHBb":
            x = array(typecode, [pixel // 2 for pixel in pixels])
            for count in len(x), 0:
                twin([(take_block, x, count, ord(typecode), y, len(y), 0.5, -1.0)])
            for picked in (array("i", (1, 0)), array("i", (0, 2))) if typecode in "fB" else ():
                twin([(gather, x, len(x), ord(typecode), y, picked, 2, size, 0.5, -1.0)])
    twin([(take_block, array("f", (1, math.nan)), 2, ord("f"), y, 2, 0.5, -1.0)])
