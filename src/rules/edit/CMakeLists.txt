target_sources(sluice PRIVATE encoding.cpp reach.cpp rule_text.cpp section.cpp)
