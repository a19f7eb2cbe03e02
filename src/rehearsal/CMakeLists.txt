target_sources(sluice PRIVATE adaptation.cpp caller_name.cpp examiner.cpp rehearsal.cpp)
