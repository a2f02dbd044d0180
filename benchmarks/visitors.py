"""A class of visitors on loopback, each speaking Streamlit's own protocol over a WebSocket.

The URL holds the view, so an action is a rerun at a new address. A visitor then fetches the arrays
and pictures that a browser would, and the wait ends when it has them.
"""

import asyncio
import json
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

from ood_core import open_study
from ood_core.detectors.indicators import PAPER_FOUR
from ood_core.teaching.experiments import AMOUNTS
from ood_core.teaching.lessons.abstaining import SHARES
from ood_core.teaching.lessons.confidence import FURTHEST
from ood_core.teaching.lessons.gap import ADDED
from ood_core.teaching.lessons.overlap import SIZES
from ood_core.teaching.lessons.short_features import REMEDIES

Action = tuple[str, dict[str, Any]]
PAUSE = 2, 5  # seconds between one visitor's actions
PATIENCE = 120
CONNECTIONS = 6  # as many as Chromium opens to one host


def on_the_map(dice: random.Random) -> Iterator[Action]:
    ids = open_study("cifar10").rows["id"]
    view: dict[str, Any] = {"study": "cifar10"}
    while True:
        yield "map", view
        x, y = dice.uniform(-40, 10), dice.uniform(-40, 10)
        outline = "_".join(f"{n:.1f}" for n in (x, y, x + 30, y, x + 30, y + 30, x, y + 30))
        view = view | dice.choice(
            [
                {"alpha": dice.randint(1, 30) / 100},
                {"colour": dice.choice(["verdict", "fired", "class", "score"])},
                {"judge": dice.choice(["together", "ensemble", "odin"])},
                {"selection": urlencode({"map": "tsne", "outline": outline})},
                {"row": dice.choice(ids)},
            ]
        )


def in_the_lessons(dice: random.Random) -> Iterator[Action]:
    """As presented, where the controls are live before any prediction has been made."""
    while True:
        moves = [
            {"direction": dice.randrange(360), "distance": dice.randint(1, int(FURTHEST))},
            {"size": dice.choice(SIZES), "plot": "chart"},
            {"added": dice.choice(ADDED), "plot": "chart"},
            {"x": round(dice.uniform(-2, 3), 2), "y": round(dice.uniform(-1, 2), 2)},
            {"on": "~".join(dice.sample(PAPER_FOUR, 2))},
            {},
            {"experiment": dice.choice(["size", "noise", "class"]), "step": dice.randrange(5)},
            {"clue": "length", "remedy": dice.choice(REMEDIES)},
            {"amount": dice.choice(AMOUNTS["blur"]), "plot": dice.choice(["scene", "chart"])},
            {"strangers": dice.choice(SHARES), "plot": dice.choice(["scene", "chart"])},
        ]
        lesson = dice.randrange(len(moves))
        yield "lessons", {"lesson": lesson + 1, "present": 1, "try": 1, **moves[lesson]}


def _addresses(data: Any, inline: dict[str, str]) -> Iterator[str]:
    """What a component would fetch for this part of its message."""
    if isinstance(data, list):
        for each in data:
            yield from _addresses(each, inline)
    elif isinstance(data, dict):
        if "token" in data and data["token"] not in inline:
            yield f"api/columns/{data['token']}"
        yield from (tile["picture"] for tile in data.get("tiles", []) if tile["picture"])
        yield from _addresses(list(data.values()), inline)


@dataclass
class Classroom:
    port: int
    waits: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    async def _rerun(self, socket: ClientConnection, action: Action) -> set[str]:
        request = BackMsg()
        request.rerun_script.page_name = action[0]
        request.rerun_script.query_string = urlencode(action[1])
        await socket.send(request.SerializeToString())
        wanted: set[str] = set()
        while True:
            reply = ForwardMsg.FromString(await socket.recv(decode=False))
            element = reply.delta.new_element
            if reply.WhichOneof("type") == "script_finished":
                return wanted
            if reply.WhichOneof("type") == "page_not_found":
                self.errors.append(f"{action}: no such page")
            if element.WhichOneof("type") in ("exception", "alert") and (
                element.HasField("exception") or "mangled" in element.alert.body
            ):
                self.errors.append(f"{action}: {element}")
            if element.HasField("bidi_component"):
                data = json.loads(element.bidi_component.json)
                wanted.update(_addresses(data, data.get("inline", {})))

    async def _fetch(self, addresses: set[str]) -> None:
        ordered = list(addresses)
        shares = (ordered[at::CONNECTIONS] for at in range(CONNECTIONS))
        await asyncio.gather(*map(self._fetch_in_turn, filter(None, shares)))

    async def _fetch_in_turn(self, addresses: list[str]) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        for address in addresses:
            writer.write(f"GET /{address} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
            head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
            await reader.readexactly(int(head.partition("content-length: ")[2].split()[0]))
            if not head.startswith("http/1.1 200"):
                self.errors.append(f"{address}: {head.splitlines()[0]}")
        writer.close()

    async def attend(
        self, actions: Iterator[Action], count: int, dice: random.Random | None
    ) -> None:
        """`count` actions, then leave. Without `dice` there is only the briefest pause."""
        address, cached = f"ws://127.0.0.1:{self.port}/_stcore/stream", set[str]()
        async with connect(address, max_size=None, proxy=None, open_timeout=PATIENCE) as socket:
            for _ in range(count):
                await asyncio.sleep(dice.uniform(*PAUSE) if dice else 0.3)
                action, start = next(actions), time.perf_counter()
                async with asyncio.timeout(PATIENCE):
                    if fresh := await self._rerun(socket, action) - cached:
                        await self._fetch(fresh)
                cached |= fresh
                self.waits.append(time.perf_counter() - start)

    async def hold_class(self, visitors: int, actions: int) -> None:
        async with asyncio.TaskGroup() as group:
            for number in range(visitors):
                dice = random.Random(number)
                script = (on_the_map if number % 2 else in_the_lessons)(dice)
                group.create_task(self.attend(script, actions, dice))
