target_sources(sluice PRIVATE base64.cpp duration.cpp hmac.cpp json.cpp sha256.cpp)
