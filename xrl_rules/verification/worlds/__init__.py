"""What a policy is proved in. `base` has the interface; `envs.mapf.world` is a third implementation of it."""
