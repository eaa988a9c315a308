name: acme-example

providers:
  # The address and the token come from ACME_URL and ACME_TOKEN, unless `config` gives them.
  acme: {source: ./acme.wasm}

resources:
  greeting:
    type: acme:Note
    properties:
      name: greeting
      text: Hello

outputs:
  id: ${greeting.id}
