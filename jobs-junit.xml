<?xml version='1.0' encoding='utf-8'?>
<testsuites tests="1" failures="1" errors="0" time="0.012">
  <testsuite tests="1" failures="1" errors="0" time="0.012" name="jobs" skipped="0">
    <testcase name="r" classname="fastscore.jobs" time="0.012">
      <failure type="failed" message="The gate by_map.truth_total&lt;10 failed in 2 of 4 segments: name='a', area='x' is confidential; name='b', area='x' is confidential. The limit is 10.">The gate by_map.truth_total&lt;10 failed in 2 of 4 segments: name='a', area='x' is confidential; name='b', area='x' is confidential. The limit is 10.</failure>
      <system-out>Score 0.8750 (unchanged, so not scored again)</system-out>
    </testcase>
  </testsuite>
</testsuites>
