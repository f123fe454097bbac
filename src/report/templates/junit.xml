<?xml version="1.0" encoding="UTF-8"?>
{% set skipped = cells | selectattr("verdict", "eq", "untestable") | list %}
<testsuites name="warpwatch">
  <testsuite name="cases" tests="{{ cells | length }}" failures="{{ cells | selectattr("finding") | list | length }}" skipped="{{ skipped | length }}">
{% for cell in cells %}
    <testcase classname="{{ cell.case }}" name="{{ cell.target }} with {{ cell.toolchain | short }}">
{% if cell.finding %}
      <failure type="{{ cell.verdict }}" message="{{ cell.signature or cell.reason or cell.verdict }}">{{ cell.command }}
{{ cell.output or "" }}</failure>
{% elif cell.verdict == "untestable" %}
      <skipped message="{{ cell.reason or cell.signature or cell.verdict }}"/>
{% endif %}
      <system-out>{{ cell.verdict }}</system-out>
    </testcase>
{% endfor %}
  </testsuite>
  <testsuite name="patches" tests="{{ patches | length }}" failures="{{ patches | selectattr("finding") | list | length }}">
{% for patch in patches %}
    <testcase classname="{{ patch.name }}" name="{{ patch.toolchain | short }}">
{% if patch.finding %}
      <failure type="{{ patch.state }}" message="{{ patch.reason or patch.state }}"/>
{% endif %}
      <system-out>{{ patch.state }}</system-out>
    </testcase>
{% endfor %}
  </testsuite>
{% if error %}
  <testsuite name="command" tests="1" errors="1">
    <testcase classname="warpwatch" name="command"><error message="{{ error }}"/></testcase>
  </testsuite>
{% endif %}
</testsuites>
