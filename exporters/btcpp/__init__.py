"""Writing BehaviorTree.CPP XML."""
