"""For anchors.py: an engine script that sends as much as alibi did, and does nothing else."""


def search(ask, sizes):
    for size in sizes:
        ask(bytes(size))
