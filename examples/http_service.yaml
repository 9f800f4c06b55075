# An HTTP service, here `mnemeter serve` on a scratch store. Set SERVICE_URL and SERVICE_KEY, then run:
# mnemeter eval --system examples/http_service.yaml
name: served
url: ${SERVICE_URL}
headers:
  Authorization: Bearer ${SERVICE_KEY}
add:
  path: /v1/remember
  body: {text: "{text}", at: "{at}", scope: {user: "{space}"}}
  id: id
search:
  path: /v1/recall
  body: {query: "{query}", k: "{k}", scope: {user: "{space}"}}
  id: id
  score: score
clear:
  path: /v1/erase_all
  body: {scope: {user: "{space}"}}
