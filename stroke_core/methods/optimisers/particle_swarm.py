"""The optimiser of "A discrete binary version of the particle swarm algorithm" (1997)."""

import numpy as np
from scipy.special import expit

from stroke_core.methods.optimisers.optimum import BatchLossFunction, Optimum

_MAX_VELOCITY = 6


def binary_swarm(losses: BatchLossFunction, bits: int, agents: int, rounds: int, seed: int) -> Optimum:
    """Minimise `losses` over masks of `bits` booleans, evaluating `agents` masks in each of `rounds` calls."""
    rng = np.random.default_rng(seed)
    shape = (agents, bits)
    velocities = np.zeros(shape)
    personal_best, personal_loss, history = np.zeros(shape), np.full(agents, np.inf), []
    for inertia in np.linspace(0.9, 0.4, rounds):
        particles = rng.random(shape) < expit(velocities)
        scores = losses(particles)
        improved = scores < personal_loss
        personal_best[improved], personal_loss[improved] = particles[improved], scores[improved]
        history.append(float(personal_loss.min()))
        accelerations = rng.random(shape) * (personal_best - particles) + rng.random(shape) * (
            personal_best[personal_loss.argmin()] - particles
        )
        velocities = np.clip(inertia * velocities + 2 * accelerations, -_MAX_VELOCITY, _MAX_VELOCITY)
    return Optimum(personal_best[personal_loss.argmin()].astype(bool), tuple(history))
