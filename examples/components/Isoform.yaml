# One component, used for an API and for a storefront in each region.
#
#   isoform up
#   isoform up --config 'regions=[eu, us, asia]' --config admin=true
#   isoform destroy
name: components

config:
  regions: {type: list, default: [eu, us]}
  admin: {type: boolean, default: false}

resources:
  shop:
    type: kubernetes:v1/Namespace

  api:
    type: ./components/site.yaml
    properties:
      name: api
      namespace: ${shop.metadata.name}
      page: '{"status": "ok"}'
      replicas: 2
    options: {timeout: 3m}

  # The reference to `api` makes each of these wait until all of `api` is ready.
  web:
    type: ./components/site.yaml
    forEach: ${config.regions}
    properties:
      name: web-${each.key}
      namespace: ${shop.metadata.name}
      page: The ${each.key.upperAscii()} shop, backed by ${api.url}

  admin:
    type: ./components/site.yaml
    when: ${config.admin}
    properties:
      name: admin
      namespace: ${shop.metadata.name}
      page: Staff only

outputs:
  storefronts: ${web.transformMap(region, site, site.url)}
  admin: ${admin.?url.orValue('off')}
