add_layer(report
  SOURCES attribution_report.cpp candidate_report.cpp cause_report.cpp diff_report.cpp
          doctor_report.cpp findings_report.cpp inspection_report.cpp layout.cpp log_report.cpp
          recurrence_report.cpp replay_report.cpp run_report.cpp
  USES bundle triage)
target_include_directories(report SYSTEM PRIVATE "${DTL_INCLUDE_DIR}")
