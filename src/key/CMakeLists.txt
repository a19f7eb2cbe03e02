target_sources(sluice PRIVATE expression.cpp form.cpp multipart.cpp param_name.cpp)
