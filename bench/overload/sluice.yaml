listen: 127.0.0.1:@port
upstream: http://127.0.0.1:@upstream

policies:
  fixed: { match: GET /fixed, concurrency: { max: @fixed } }
  adaptive: { match: GET /adaptive, concurrency: { adaptive: true } }
