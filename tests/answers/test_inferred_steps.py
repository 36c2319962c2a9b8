"""Steps of programs that mark none."""

import random

import pytest

from answers.scenes import Program, answers, pick, write_steps
from support.product import view
from support.trace_writer import Trace


def write_launches(trace, names):
    with Trace(trace) as written:
        program = Program(written.process())
        for name in names:
            program.launch(name, 5)


def test_an_inference_is_a_step_with_its_copies(trace):
    def body(program, number):
        program.upload(10)
        for name in ["conv", "relu", "pool"] * 2 + ["gemm", "gemm", "softmax"]:
            if number == 0:
                program.upload(10)
            program.launch(name, 100)
        program.download(10)
        program.finish()

    write_steps(trace, body, 20, annotated=False)
    rows = view(trace, "steps")
    assert pick(rows, "step inferred kernels tasks") == [
        (number, True, 9, 11 if number else 20) for number in range(20)
    ]
    assert pick(rows[1:], "latency_ns device_ns") == [(940, 920)] * 19
    assert "over 19 inferred steps" in answers(trace)["Latency"]
    assert len(view(trace, "tasks", "--step", "3-4")) == 22
    assert pick(view(trace, "kernels", "--step=7", "--limit=1"), "count total_ns") == [(2, 200)]


def test_a_token_is_a_step_and_its_layers_are_not(trace):
    token = ["embed", *["norm", "attend", "mix"] * 12, "norm", "logits"]
    write_launches(trace, ["unpack", "prompt", "mix", *token * 5])
    assert pick(view(trace, "steps"), "kernels") == [(len(token),)] * 5


def test_one_kernel_at_three_sizes_is_one_step(trace):
    def body(program, _):
        for size in (8, 16, 32):
            program.launch("dense", 50, global_size=(size,))

    write_steps(trace, body, 6, annotated=False)
    assert pick(view(trace, "steps"), "kernels") == [(3,)] * 6


def test_a_recording_cut_in_mid_step_keeps_the_phase(trace):
    with Trace(trace) as written:
        program = Program(written.process())
        for name in "cd" + "abcd" * 5 + "a":
            program.launch(name, 5)
            if name == "d":
                program.download(5)
    assert [row["name"] for row in view(trace, "tasks", "--step", "0")] == [*"abcd", "read"]


def test_steps_in_one_submission_are_told_apart(trace):
    with Trace(trace) as written:
        queue = written.process().device().queue()
        for index, name in enumerate("ab" * 4):
            queue.task(name, 200 + index * 10, 210 + index * 10, launch=(100, 150))
    assert pick(view(trace, "steps"), "kernels device_ns") == [(2, 20)] * 4


@pytest.mark.parametrize(
    "names",
    [
        [f"k{index}" for index in range(50)],
        "abcabc",
        random.Random(3).choices("abc", k=500),
        [*"ababab", *(f"k{index}" for index in range(20))],
    ],
)
def test_no_step_is_invented(trace, names):
    write_launches(trace, names)
    assert view(trace, "steps") == []
    assert "no sequence of kernels repeats" in answers(trace)["Latency"]


def test_nothing_is_inferred_beside_annotated_steps(trace):
    with Trace(trace) as written:
        program = Program(written.process())
        for name in "ab" * 10:
            program.launch(name, 5)
        program.repeat(lambda program, _: program.launch("c", 5), 1)
    assert pick(view(trace, "steps"), "inferred tasks") == [(False, 1)]


def test_a_copy_into_shared_memory_before_the_wait_stays_with_its_step(trace):
    def body(program, _):
        program.launch("in", 10, kind="copy", direction="device_to_device")
        program.launch("a", 100)
        program.launch("b", 100)
        program.launch("out", 10, kind="copy", direction="device_to_device")
        program.finish()

    write_steps(trace, body, 4, annotated=False)
    assert pick(view(trace, "steps"), "tasks latency_ns") == [(4, 240)] * 4


def test_downloads_divide_launches_that_each_have_a_wait(trace):
    def body(program, _):
        for _ in range(7):
            program.launch("a", 100)
            program.finish()
        program.download(10)

    write_steps(trace, body, 4, annotated=False)
    assert pick(view(trace, "steps"), "kernels") == [(7,)] * 4


def test_a_first_inference_with_trial_launches_is_the_warm_up(trace):
    write_launches(trace, "aaabcccde" + "abcde" * 4)
    assert pick(view(trace, "steps"), "kernels warm_up") == [(9, True), *[(5, False)] * 4]


def test_one_kernel_launched_many_times_between_waits_is_one_step(trace):
    with Trace(trace) as written:
        program = Program(written.process())
        for _ in range(8):
            for _ in range(10):
                program.launch("a", 100)
            program.finish()
        program.launch("a", 100)
    assert pick(view(trace, "steps"), "kernels") == [(10,)] * 8
