"""Teachers, datasets, distillation and evaluation for path finding."""
