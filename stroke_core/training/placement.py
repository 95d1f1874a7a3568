"""Which classifiers ask for a GPU. The choice depends on the size of the work; each process resolves its device."""

from collections.abc import Iterable
from dataclasses import dataclass

from stroke_core.execution.tasks import GpuRequest, Task
from stroke_core.formatting import format_list
from stroke_core.methods.declaration import Method, Workload
from stroke_core.methods.devices import count_gpus, find_gpu_obstacle, resolve_device
from stroke_core.methods.registry import get_method
from stroke_core.training.steps import MethodConfig
from stroke_core.training.study import Study

_MAX_BATCH_SIZE, _MAX_BATCH_CELLS = 100, 200_000_000


@dataclass(frozen=True)
class Placement:
    """Where a study would run on this host."""

    gpu_labels: tuple[str, ...] = ()  # of the classifiers that would use the GPU
    description: str = ""  # which do, and why others don't; empty on a host without a GPU


def request_device(study: Study, method: Method, workload: Workload) -> str:
    """Return "cpu", "gpu", or "auto" for a GPU wherever one is usable."""
    if not method.gpu or (study.device == "auto" and not method.gpu.is_preferred(workload)):
        return "cpu"
    return study.device


def create_gpu_request(config: MethodConfig, stage: str, cell_count: int) -> GpuRequest | None:
    """Return the request of a task that holds `cell_count` cells. Tasks of one `stage` may be batched."""
    if not config.method.gpu or config.requested_device == "cpu":
        return None
    if not config.method.fit_together:
        return GpuRequest(config.method.gpu.library)
    batch_size = min(_MAX_BATCH_SIZE, max(1, _MAX_BATCH_CELLS // max(1, cell_count)))
    return GpuRequest(config.method.gpu.library, f"{config.key}:{stage}", batch_size)


def check_device(study: Study) -> None:
    """Raise `InputError` if `study` requires a GPU that this host cannot give one of its classifiers."""
    for method in _list_classifiers(study):
        if method.gpu:
            resolve_device(study.device, method.gpu.library)
    if study.device == "gpu" and not count_gpus():
        resolve_device(study.device, "keras")


def describe_placement(study: Study, tasks: Iterable[Task]) -> Placement:
    """Return where this host would run the pending `tasks` of `study`."""
    if not count_gpus():
        return Placement()
    if study.device == "cpu":
        return Placement((), "The GPU is not used, because the device is set to CPU.")
    requested_keys = {task.arguments[0].key for task in tasks if task.gpu}
    gpu_labels, sentences = [], []
    for method in _list_classifiers(study):
        if not method.gpu:
            continue
        if method.key not in requested_keys:
            sentences.append(f"{method.label} stays on the CPU: {method.gpu.cpu_reason}.")
        elif obstacle := find_gpu_obstacle(method.gpu.library):
            sentences.append(f"{method.label} stays on the CPU: {obstacle}.")
        else:
            gpu_labels.append(method.label)
    if gpu_labels:
        sentences.insert(0, f"{format_list(gpu_labels)} will use the GPU.")
    return Placement(tuple(gpu_labels), " ".join(sentences) or "None of these methods can use the GPU.")


def _list_classifiers(study: Study) -> list[Method]:
    return [get_method("classifiers", key) for key in study.expand_members("classifiers")]
