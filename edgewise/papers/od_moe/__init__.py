"""Levner, Greiner and Zhang: output decomposition with a mixture of experts (OD-MoE)."""
