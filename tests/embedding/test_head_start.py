"""The model in a child process gives what it gives here, and the command survives the child's loss."""

import subprocess
import sys

import pytest

from mnemeter.embedding import load_encoder

PROGRAM = """
import os, sys
from mnemeter.embedding import head_start, load_encoder

head_start.usable_cores = lambda: 2
start = head_start._start
head_start._start = lambda: children.append(start()) or children[0]
children, encoder = [], load_encoder("default")
with head_start.loading_apart():
    encoder.encode_passages(["Tea at five."])
    if sys.argv[1] == "lost":
        os.kill(children[0], 9)
    print(encoder.encode_query("green tea").vector.tolist(), "onnxruntime" in sys.modules)
try:
    os.wait()
except ChildProcessError:
    print("no child is left")
"""


@pytest.mark.parametrize("child", ["kept", "lost"])
def test_the_vector_is_the_same_and_no_process_stays(child):
    vector = load_encoder("default").encode_query("green tea").vector.tolist()
    output = subprocess.check_output([sys.executable, "-c", PROGRAM, child], text=True)
    assert output == f"{vector} {child == 'lost'}\nno child is left\n"


def test_an_interrupt_during_the_fork_is_not_lost():
    program = """
import os, signal
from mnemeter.embedding import head_start

head_start.usable_cores = lambda: 2
signal.signal(signal.SIGINT, signal.default_int_handler)
os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGINT))
try:
    with head_start.loading_apart():
        print("went on")
except KeyboardInterrupt:
    print("interrupted")
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "interrupted\n"
