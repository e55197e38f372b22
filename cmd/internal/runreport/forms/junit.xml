<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="fleetpipe" tests="{{ tests }}" failures="{{ failures }}" errors="{{ errors }}" skipped="{{ skipped }}" time="{{ time }}">
{%- for suite in suites %}
  <testsuite name="{{ suite.name }}" tests="{{ suite.tests }}" failures="{{ suite.failures }}" errors="{{ suite.errors }}" skipped="{{ suite.skipped }}" time="{{ suite.time }}"{% if timestamp %} timestamp="{{ timestamp }}"{% endif %}>
  {%- for case in suite.cases %}
    <testcase classname="{{ case.host }}" name="{{ case.name }}" time="{{ case.time }}">
    {%- if case.element == "skipped" %}<skipped message="{{ case.message }}"/>
    {%- elif case.element %}<{{ case.element }} type="{{ case.verdict }}" message="{{ case.message }}">{{ case.text }}</{{ case.element }}>
    {%- elif case.text %}<system-out>{{ case.text }}</system-out>
    {%- endif %}</testcase>
  {%- endfor %}
  </testsuite>
{%- endfor %}
</testsuites>
