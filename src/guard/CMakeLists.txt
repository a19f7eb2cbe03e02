target_sources(sluice PRIVATE fallback.cpp last_good.cpp)
target_sources(sluice PRIVATE
  admission.cpp driver.cpp ending.cpp engine.cpp guard.cpp holding.cpp intake.cpp mutex.cpp owned_call.cpp
  permit.cpp plan.cpp refusals.cpp reply.cpp route.cpp ruleset.cpp runtime.cpp settlement.cpp
  stored_reply.cpp waiting_room.cpp work_record.cpp)
target_sources(sluice PRIVATE report.cpp)
