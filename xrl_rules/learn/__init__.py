"""Where policies come from: teachers, their decisions, distillation and evaluation."""
