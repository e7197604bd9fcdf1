// What every page loads. None of it needs Python, or a server.
import "./frames.js";
import "./install.js";
import "./overflow.js";
import "./print.js";
import "./progress.js";
import "./questions.js";
import "./search.js";
