"""A script that runs ThermoHD with `registers.py` from the current folder in place of its own.

It exports a core into that folder, uses a virtual board, and prints what it saw as JSON.
"""

import importlib.util
import json
import sys

import numpy as np


def use_edited_table():
    """Import the edited table under the real one's name, before anything else imports that."""
    name = "thermohd.rtl.spec.registers"
    spec = importlib.util.spec_from_file_location(name, "registers.py")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def observe():
    import thermohd
    from tests.boards import golden, replies_to, virtual_device
    from tests.cases import geometry, random_inputs, random_model
    from thermohd.rtl.spec.design import Design, Folding
    from thermohd.rtl.spec.protocol import Command, request
    from thermohd.rtl.spec.register_docs import address_map_markdown

    rng = np.random.default_rng(0)
    design = Design(geometry(features=8, dim=24), Folding(input_lanes=4, steps=1, lanes=2))
    model, inputs = random_model(rng, design.geometry), random_inputs(rng, 7, 8)
    thermohd.export(model, ".", name="mill", board="icebreaker")

    with virtual_device(design, model) as device:

        def reply_word(*fields):
            """Send a request past the driver, so that the RTL alone decides the answer."""
            (reply,) = replies_to(device.port, request(*fields))
            return int.from_bytes(reply[3:], "little")

        results = device.classify(inputs)
        status = device.status()
        seen = {
            "golden": golden(model, inputs),
            "results": [part.tolist() for part in vars(results).values()],
            "status": status,
            "words": [reply_word(Command.READ, address, address) for address in range(0x20)],
            "last_result": reply_word(Command.CLASSIFY, 0, status["model"], inputs[-1].tobytes()),
            "manual": address_map_markdown(),
        }
        reply_word(Command.WRITE, 0x03, 0xFFFF_FFFF)
        return seen | {"word_3_after_ones": reply_word(Command.READ, 0x03, 0x03)}


if __name__ == "__main__":
    use_edited_table()
    print(json.dumps(observe()))
