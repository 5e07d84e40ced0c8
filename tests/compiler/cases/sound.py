"""TensorFlow's front ends, and networks that keep state."""

import random
from array import array
from itertools import product

import chipfit as cf
from chipfit.int8.learning_conversion import Plan, converted
from chipfit.network.streaming import DelayLine


def _sound(length, typecode):
    return array(typecode, [round(random.gauss(100, 8)) for _ in range(length)])


def front_ends(_):
    for typecode, frame_length in (*product("hfiHBb", [67]), ("f", 64), ("h", 131)):
        length = frame_length + 51
        cf.KeywordMFCC(length, 8000, frame_length, 40, 3)(_sound(length, typecode))
        cf.Microfrontend(length, 16000, frame_length, 40, 5)(_sound(length, typecode))


def detectors(_):
    for is_int8 in (False, True):
        layers = [cf.Reshape(2, 3), DelayLine(5, -2, 0.0), cf.Flatten(), cf.Dense(15, 1)]
        network = cf.Sequential(layers, features=cf.Microfrontend(96, 16000, 64, 32, 3))
        if is_int8:
            plan = Plan()
            plan.input_grid = plan.grids[layers[-1]] = (0.1, -128)
            network = converted(network, layers, plan)
        model = cf.Detector(network, 1e-9, 2, 2, 1)
        model.classes = ["no", "yes"]
        assert model.monitor().feed(_sound(300, "h")) == ("yes",)
        # No probability reaches this, so the rest after that word runs down.
        model.decline_limit = 1.0
        assert model.monitor().feed(_sound(300, "h")) == ()
