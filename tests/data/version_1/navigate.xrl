xrl 1
# policy hash b6bf4af5e305e8ca1a1a4470fce1d741be0104000829357adb43257a66c02e74
policy Navigate
dialect nav2

key emergency_stop: bool

recovery retries=2 "Mission" {
  sequence memory "Trip" {
    check not emergency_stop
    pipeline "Drive" {
      rate hz=1 {
        task ComputePathToPose with goal = "{goal}", path = "{path}"
      }
      task FollowPath with path = "{path}"
    }
  }
  round_robin wrap "Recoveries" {
    task ClearEntireCostmap
    task BackUp with backup_dist = "0.3"
  }
}
