add_layer(report
  SOURCES candidate_report.cpp cause_report.cpp findings_report.cpp layout.cpp replay_report.cpp run_report.cpp
  USES bundle triage)
