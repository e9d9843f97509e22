<root BTCPP_format="4" main_tree_to_execute="Navigate">
  <BehaviorTree ID="Navigate">
    <RecoveryNode name="Mission" number_of_retries="2">
      <Sequence name="Trip">
        <ScriptCondition code="!emergency_stop"/>
        <PipelineSequence name="Drive">
          <RateController hz="1">
            <ComputePathToPose goal="{goal}" path="{path}"/>
          </RateController>
          <FollowPath path="{path}"/>
        </PipelineSequence>
      </Sequence>
      <RoundRobin name="Recoveries" wrap_around="true">
        <ClearEntireCostmap/>
        <BackUp backup_dist="0.3"/>
      </RoundRobin>
    </RecoveryNode>
  </BehaviorTree>
</root>
