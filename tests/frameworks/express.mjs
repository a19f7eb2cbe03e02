// usage: node express.mjs MODULES PORT. Each handler answers with every value that it could read.
import { createRequire } from "node:module";

const require = createRequire(`${process.argv[2]}/`);
const express = require("express");
const multer = require("multer");

const app = express();
app.use(express.json(), express.urlencoded({ extended: true }), multer().any());
app.post("/api/sms", (request, reply) =>
  reply.send(`reached <${request.query.account}> <${request.body?.account}>`));
app.post("/api/mail", (request, reply) => reply.send(`reached <${request.body?.user?.email}>`));
// The header is for HEAD.
app.get("/users/:id", (request, reply) =>
  reply.set("Reached", `<${encodeURIComponent(request.params.id)}>`).send(`reached <${request.params.id}>`));
app.use((_error, _request, reply, _next) => reply.sendStatus(400));
app.listen(Number(process.argv[3]), "127.0.0.1");
