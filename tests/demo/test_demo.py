from collections import Counter

import pytest

from support.product import BUILD, DEMO, foreign_environment, library, record, run, view

BACKENDS = {"opencl": "opencl", "vulkan": "vulkan", "npu": "npu_stub"}
STEPS = 3
KERNELS = {
    "cnn": {
        "conv1": "conv3x3",
        "relu1": "relu",
        "pool1": "max_pool",
        "conv2": "conv3x3",
        "relu2": "relu",
        "pool2": "max_pool",
        "logits": "dense",
        "softmax": "softmax",
    },
    "mlp": {
        "fc1": "dense",
        "relu1": "relu",
        "fc2": "dense",
        "relu2": "relu",
        "logits": "dense",
        "softmax": "softmax",
    },
}


def preloading(name):
    environment = foreign_environment()
    return {**environment, "LD_PRELOAD": f"{environment.get('LD_PRELOAD', '')} {library(name)}"}


def run_or_skip(device, env):
    result = run(DEMO, "--device", device, "--steps", STEPS, status=None, env=env)
    if "left out of this build" in result.stderr:
        pytest.skip(result.stderr)
    return result


@pytest.fixture(scope="module", params=BACKENDS)
def demo(request, tmp_path_factory):
    """The device, the output without and with kernlap, and the trace."""
    device = request.param
    if not (BUILD / "lib" / "kernlap" / f"{BACKENDS[device]}.so").exists():
        pytest.skip("the backend was left out of the build")
    trace = tmp_path_factory.mktemp(device) / "trace"
    env = {} if device == "npu" else foreign_environment()  # Real drivers leak.
    bare = run_or_skip(device, env)
    settings = {"backends": BACKENDS[device], "shapes": "on"}
    recorded = record(trace, DEMO, "--device", device, "--steps", STEPS, settings=settings, env=env)
    return device, bare, recorded, trace


def test_results_match_the_cpu_with_and_without_kernlap(demo):
    _, bare, recorded, trace = demo
    assert bare.returncode == 0, bare.stderr
    assert bare.stdout.count(f"{STEPS} steps, matches the CPU") == 2
    assert recorded.stdout == bare.stdout
    assert "--backends" not in bare.stderr + recorded.stderr
    assert view(trace, "losses") == []


def test_each_layer_is_one_timed_kernel_in_each_step(demo):
    device, _, _, trace = demo
    kernels = [task for task in view(trace, "tasks") if task["kind"] == "kernel"]
    assert Counter((k["model"], k["step"], k["node"], k["name"], k["status"]) for k in kernels) == {
        (model, step, node, name, "ok"): 1
        for model, nodes in KERNELS.items()
        for node, name in nodes.items()
        for step in range(STEPS)
    }
    on_dsp = {kernel["name"] for kernel in kernels if kernel["type"] == "DSP_TASK"}
    assert on_dsp == ({"softmax"} if device == "npu" else set())


def test_each_model_holds_its_tensors_and_frees_them(demo):
    device, _, _, trace = demo
    activations = {
        "cnn": 3 * 1024 + 2 * 8 * 1024 + 8 * 256 + 2 * 16 * 256 + 16 * 64 + 2 * 10,
        "mlp": 784 + 2 * 256 + 2 * 64 + 2 * 10,
    }
    parameters = {"cnn": 8 * 28 + 16 * 73 + 10 * 1025, "mlp": 256 * 785 + 64 * 257 + 10 * 65}
    rows = {row["model"]: row for row in view(trace, "memory")}
    for model in KERNELS:
        tensor_bytes = 4 * (activations[model] + parameters[model])
        assert rows[model]["live_bytes"] == 0
        if device == "vulkan":  # It has a staging buffer too.
            assert rows[model]["peak_bytes"] > tensor_bytes
        else:
            assert rows[model]["peak_bytes"] == tensor_bytes


def test_nodes_and_launches_carry_shapes(demo):
    *_, trace = demo
    rows = [row for row in view(trace, "tensors") if row["node"] == "conv2"]
    assert {(row["layout"], *row["shape"]) for row in rows} == {
        ("NCHW", 1, 8, 16, 16),
        ("NCHW", 1, 16, 16, 16),
        ("OIHW", 16, 8, 3, 3),
        ("O", 16),
    }


def test_on_the_npu_each_model_is_loaded_before_its_first_step(trace):
    record(trace, DEMO, "--device", "npu", "--steps", STEPS, settings={"backends": "npu_stub"})
    calls = Counter((span["name"], span["step"]) for span in view(trace, "spans"))
    assert calls["ModelLoad", None] == 2
    assert [calls["ModelExecute", step] for step in range(STEPS)] == STEPS * [2]


def test_it_names_the_backend_that_is_missing(trace):
    result = record(trace, DEMO, "--device", "npu", "--steps", 1)
    assert "--backends npu_stub" in result.stderr


def test_a_wrong_result_fails_the_run():
    result = run(DEMO, "--device=npu", "--steps=1", env=preloading("libwrong_npu.so"), status=1)
    assert result.stdout.count("DIFFERS from the CPU") == 2


@pytest.mark.parametrize(
    ("device", "variable"), [("opencl", "OCL_ICD_VENDORS"), ("vulkan", "VK_ICD_FILENAMES")]
)
def test_without_a_driver_it_says_what_to_install(device, variable, tmp_path):
    result = run_or_skip(device, {variable: tmp_path, **foreign_environment()})
    assert result.returncode == 1
    assert "install your GPU's driver" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [["--device", "tpu"], ["--steps", "0"], ["--steps", "3x"], ["--steps", "9" * 20], ["stray"]],
)
def test_bad_usage_names_the_argument(arguments):
    result = run(DEMO, *arguments, status=2)
    assert f"'{arguments[-1]}'" in result.stderr
    assert result.stdout == ""
