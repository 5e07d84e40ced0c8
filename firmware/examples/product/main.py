"""A whole product: it names what its sensor feels, reports over Wi-Fi, learns in the field, and keeps that.

chipfit train recording.csv --window 128 --rate 50 --features summary --model mlp --out shipped.cfit
chipfit export shipped.cfit learner.mpy --learning --spare-classes 2 --samples 48
chipfit push learner.mpy
chipfit push sensor.py
chipfit push settings.py
chipfit push product.py
chipfit push main.py

../sensors has some sensor.py files. Your settings.py says SERVER = (address, port), and WIFI = (name, key) or
None. The server may be `nc -l PORT`. It gets a line for each event, and may send `learn NAME`: the next few
windows are then of that class, which may be new. Nothing is encrypted, so keep it on a network of your own.
"""

# pyright: reportMissingImports=false
# ruff: noqa: F401

# First, and from a short file: once the heap has grown, there may be no room for its machine code.
import learner
import settings

if settings.WIFI:
    import network

    # It goes on trying in the background, also after the network is lost.
    station = network.WLAN(network.STA_IF)
    station.active(True)
    station.connect(*settings.WIFI)

import asyncio

import product

asyncio.run(product.run())
