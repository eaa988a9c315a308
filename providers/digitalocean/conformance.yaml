# Examples for `isoform provider test digitalocean`. On a real account they are billed.
resources:
  - type: Droplet
    inputs: {name: "first-${run}", region: nyc1, size: s-1vcpu-1gb, image: debian-13-x64}
    update: {name: "second-${run}"}
    replace: {region: nyc3}
  - type: Volume
    inputs: {name: "data-${run}", region: nyc1, filesystem_type: ext4, size_gigabytes: 1}
    update: {size_gigabytes: 2}
    replace: {filesystem_type: xfs, size_gigabytes: 2}
  - type: Domain
    inputs: {name: "first-${run}.example.com"}
    replace: {name: "second-${run}.example.com"}
