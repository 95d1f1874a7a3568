"""Runs in the qlattice engine, where feyn can be asked directly."""

import runpy
import sys

import pandas as pd


def sockets(script, columns):
    events = []
    sys.addaudithook(lambda event, _: events.append(event) if event.startswith("socket.") else None)
    runpy.run_path(script)["search"](None, columns, epochs=1)
    return events


def models(script, columns):
    """Many shapes of model, each with feyn's own risks."""
    engine, table = runpy.run_path(script), pd.DataFrame(columns)
    feyn = engine["feyn"]
    sampled = feyn.QLattice(0).sample_models(table, "outcome", "classification", function_names=engine["FUNCTIONS"])
    fitted = feyn.fit_models(sampled[:60], table, n_samples=500, threads=1)
    return [(engine["serialize_model"](model), model.predict(table).tolist()) for model in fitted]


def search(_ask, task, **arguments):
    return {"sockets": sockets, "models": models}[task](**arguments)
