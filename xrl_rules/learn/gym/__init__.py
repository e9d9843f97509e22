"""Teachers, distillation and evaluation in any Gymnasium environment."""
