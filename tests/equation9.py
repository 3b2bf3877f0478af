"""Equation 9 of Fang, Shrestha and Qiu (2020), literally: traces at the synapses, and autograd."""

import math

import torch


def fire(voltage, sharpness, inclusive=True):
    """A step forwards, and a sigmoid's slope backwards."""
    smooth = torch.sigmoid(sharpness * (voltage - 1))
    hard = (voltage >= 1 if inclusive else voltage > 1).to(voltage.dtype)
    return hard + (smooth - smooth.detach())


def equation9(spikes, weight, tau_m, tau_s, tau_r, sharpness=4.0):
    alpha, beta, gamma = (math.exp(-1 / tau) for tau in (tau_m, tau_s, tau_r))
    eta = tau_m / tau_s
    v0 = eta ** (eta / (eta - 1)) / (eta - 1)
    m = h = r = output = 0
    outputs = []
    for step in spikes.unbind(1):
        m = alpha * m + step
        h = beta * h + step
        r = gamma * r + output
        output = fire(v0 * (m - h) @ weight - r, sharpness)
        outputs.append(output)
    return torch.stack(outputs, 1)
