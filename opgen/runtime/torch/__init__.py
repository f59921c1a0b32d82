"""PyTorch: its tensors, and the ops as its dispatcher sees them."""
