"""The `default` preset, for `textattack attack --attack-from-file recipes/default.py`."""

from tfattack_textattack import TFAttackLi2024


def attack(model_wrapper):
    return TFAttackLi2024.build(model_wrapper, preset="default")
