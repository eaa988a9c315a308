# Examples for `isoform provider test cloudflare`. CLOUDFLARE_ZONE_ID names a zone to write to.
resources:
  - type: DnsRecord
    inputs:
      zone_id: ${env.CLOUDFLARE_ZONE_ID}
      name: test-${run}
      type: A
      ttl: 300
      content: 192.0.2.1
    update: {content: 192.0.2.2}
  - type: Tunnel
    inputs: {name: "first-${run}", config_src: cloudflare}
    update: {name: "second-${run}"}
    replace: {config_src: local}
