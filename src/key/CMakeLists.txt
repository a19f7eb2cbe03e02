target_sources(sluice PRIVATE
  address.cpp body.cpp client.cpp expression.cpp form.cpp http_get.cpp json_search.cpp jwt.cpp
  key_text.cpp lookup.cpp multipart.cpp param.cpp param_name.cpp phone.cpp reader.cpp
  session_cache.cpp settings.cpp unicode.cpp)
target_sources(sluice PRIVATE value_list.cpp)
target_sources(sluice PRIVATE caller.cpp)
