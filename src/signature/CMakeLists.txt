target_sources(sluice PRIVATE
  content_digest.cpp format.cpp servlet_content.cpp settings.cpp signature_base.cpp signer.cpp
  structured_field.cpp verifier.cpp
  github.cpp rfc9421.cpp sha256_params.cpp standard_webhooks.cpp stripe.cpp)
