// Prints a stack with a Deployment for each queue.

/** The keys that Isoform.yaml declares, less the secret ones. */
interface Config {
  queues: Record<string, number>;
}

interface Resource {
  type: string;
  properties?: Record<string, unknown>;
}

/** Text that Isoform evaluates, once what it refers to exists. */
function expression(source: string): string {
  return `\${${source}}`;
}

function setting(name: string): string {
  const value = process.env[name];
  if (value === undefined) {
    throw new Error(`${name} is not set; run this through isoform`);
  }
  return value;
}

const namespace = expression("workers.metadata.name");

function worker(queue: string, replicas: number): Resource {
  const labels = { queue };
  const container = {
    name: "worker",
    image: "busybox:1.37",
    command: ["sleep", "infinity"],
    env: [{ name: "QUEUE", value: `${setting("ISOFORM_STACK")}.${queue}` }],
    envFrom: [{ secretRef: { name: expression("broker.metadata.name") } }],
  };
  return {
    type: "kubernetes:apps/v1/Deployment",
    properties: {
      metadata: { name: queue, namespace },
      spec: {
        replicas,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [container] } },
      },
    },
  };
}

const config = JSON.parse(setting("ISOFORM_CONFIG")) as Config;
const resources: Record<string, Resource> = {
  workers: { type: "kubernetes:v1/Namespace" },
  broker: {
    type: "kubernetes:v1/Secret",
    properties: {
      metadata: { namespace },
      stringData: { TOKEN: expression("config.brokerToken") },
    },
  },
};
for (const [queue, replicas] of Object.entries(config.queues)) {
  resources[`worker-${queue}`] = worker(queue, replicas);
}
console.log(JSON.stringify({ resources, outputs: { namespace } }));
