import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { App } from "./App.tsx";
import { takeTokenFromAddress } from "./api/client.ts";

takeTokenFromAddress();

// The Console is on this machine, so it can be reached while the browser is offline.
const client = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" } },
});

createRoot(document.getElementById("page") as HTMLElement).render(
  <QueryClientProvider client={client}>
    <App />
  </QueryClientProvider>,
);
