"""The product's tasks: sensing, learning and talking to a server. main.py starts them."""

# pyright: reportMissingImports=false, reportAttributeAccessIssue=false
import asyncio
import os
import time

import learner
import settings
from sensor import read

# In a folder of its own, where saving does not slow imports.
FOLDER = "learnt"
PATH = FOLDER + "/model.cfit"
WINDOWS_A_LESSON = 8
MOST_UNSENT = 32
RETRY_S = 2


class Product:
    def __init__(self) -> None:
        self.unsent: list[str] = []
        self.lost, self.has_news = 0, asyncio.Event()
        # The class that is being learnt, and how many more windows are of it.
        self.lesson, self.wanted = "", 0
        self.restore()
        self.monitor = learner.monitor()
        self.monitor.learn = self.take

    def restore(self) -> None:
        if FOLDER not in os.listdir():
            os.mkdir(FOLDER)
        try:
            learner.load(PATH)
        except OSError:
            self.report("started as shipped")
        except ValueError as error:
            self.report(f"started as shipped: {error}")
        else:
            self.report("started as taught")

    def report(self, line: str) -> None:
        if len(self.unsent) == MOST_UNSENT:
            self.unsent.pop(0)
            self.lost += 1
        self.unsent.append(line)
        self.has_news.set()

    async def sense(self) -> None:
        period_us, due = round(1e6 / learner.rate_hz), time.ticks_us()
        while True:
            if name := self.monitor.push(read()):
                self.report("event " + name)
            due = time.ticks_add(due, period_us)
            early_us = time.ticks_diff(due, time.ticks_us())
            if early_us < -period_us:
                # Catching up would bunch the readings.
                due = time.ticks_us()
            await asyncio.sleep_ms(max(early_us, 0) // 1000)

    def take(self, window: object) -> None:
        if self.wanted:
            learner.learn(window, self.lesson)
            self.wanted -= 1

    async def teach(self, name: str) -> None:
        try:
            if name not in learner.classes:
                learner.add_class(name)
            self.monitor.reset()
            self.wanted = WINDOWS_A_LESSON
            while self.wanted:
                await asyncio.sleep_ms(50)
            for _ in learner.train_steps():
                await asyncio.sleep_ms(0)
            learner.save(PATH)
            self.report("learnt " + name)
            self.monitor.reset()
        except (ValueError, OSError) as error:
            self.report(f"not learnt: {error}")
        self.lesson = ""

    async def obey(self, stream: asyncio.StreamReader) -> None:
        while line := await stream.readline():
            verb, _, name = line.decode().strip().partition(" ")
            if verb != "learn" or not name:
                self.report("say: learn NAME")
            elif self.lesson:
                self.report("still learning " + self.lesson)
            else:
                # A task of its own, so that the lesson outlasts a lost connection.
                self.lesson = name
                asyncio.create_task(self.teach(name))  # noqa: RUF006

    async def send(self, stream: asyncio.StreamWriter) -> None:
        while True:
            self.has_news.clear()
            lines, self.unsent = [f"lost {self.lost}"] * bool(self.lost) + self.unsent, []
            self.lost = 0
            for line in lines:
                stream.write(line.encode() + b"\n")
            await stream.drain()
            await self.has_news.wait()

    async def stay_connected(self) -> None:
        while True:
            sending = writer = None
            try:
                reader, writer = await asyncio.open_connection(*settings.SERVER)
                sending = asyncio.create_task(self.send(writer))
                await self.obey(reader)
            except (OSError, UnicodeError) as error:
                print("connection:", repr(error))
            if sending and writer:
                sending.cancel()
                await writer.wait_closed()
            await asyncio.sleep(RETRY_S)


async def run() -> None:
    product = Product()
    await asyncio.gather(product.sense(), product.stay_connected())
