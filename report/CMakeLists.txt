add_layer(report
  SOURCES attribution_report.cpp bug_report.cpp candidate_parts.cpp candidate_report.cpp
          cause_report.cpp diff_report.cpp doctor_report.cpp findings_report.cpp html_report.cpp
          inspection_report.cpp layout.cpp log_report.cpp markdown.cpp
          recurrence_report.cpp replay_report.cpp run_report.cpp
  USES bundle triage)
target_include_directories(report SYSTEM PRIVATE "${DTL_INCLUDE_DIR}")
embed_files(report page_files "${CMAKE_CURRENT_SOURCE_DIR}/page" "*.html" "*.css" "*.js")
