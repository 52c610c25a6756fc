"""Losses for a softmax head, a single logit, and one logit for each independent label."""

from collections.abc import Sequence

import torch

from ..victims.prediction import Output


def compute_log_probs(logits: torch.Tensor, is_multi_label: bool) -> torch.Tensor:
    """Return log-probabilities of shape (texts, decisions, outcomes).

    A softmax head makes one decision. Each logit of another head makes one with two outcomes.
    """
    logits = logits.float()
    if is_multi_label or logits.shape[1] == 1:
        return torch.nn.functional.logsigmoid(torch.stack([-logits, logits], dim=2))
    return logits.log_softmax(1)[:, None]


def compute_task_losses(log_probs: torch.Tensor, truths: Sequence[Output]) -> torch.Tensor:
    """Return the cross-entropy of each text, summed over its decisions."""
    decisions = range(log_probs.shape[1])
    outcomes = [
        [int(i in truth) for i in decisions] if isinstance(truth, tuple) else [truth]
        for truth in truths
    ]
    indices = torch.tensor(outcomes, device=log_probs.device)
    return -log_probs.gather(2, indices[..., None]).sum((1, 2))


def compute_divergences(log_probs: torch.Tensor, target_log_probs: torch.Tensor) -> torch.Tensor:
    """Return KL(target ‖ prediction) for each text, summed over its decisions."""
    return (target_log_probs.exp() * (target_log_probs - log_probs)).sum((1, 2))


def compute_relative_errors(targets: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
    """Return the squared distance of each row of `states` from its target, per squared norm."""
    return (states - targets).square().sum(1) / targets.square().sum(1).clamp(min=1e-6)
