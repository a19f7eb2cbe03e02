target_sources(sluice PRIVATE
  admission.cpp driver.cpp engine.cpp guard.cpp owned_call.cpp permit.cpp plan.cpp reply.cpp route.cpp
  ruleset.cpp)
