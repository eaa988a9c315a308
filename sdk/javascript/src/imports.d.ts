declare module "isoform:provider/http@0.1.0" {
  interface Request {
    method: string;
    url: string;
    headers: [string, string][];
    body: Uint8Array;
  }

  interface Response {
    status(): number;
    headers(): [string, string][];
    read(most: number): ArrayLike<number>;
  }

  const http: { send(request: Request): Response };
  export default http;
}
